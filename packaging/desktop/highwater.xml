<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-highwater-workspace">
    <comment>Highwater workspace</comment>
    <sub-class-of type="application/json"/>
    <icon name="highwater"/>
    <glob pattern="*.highwater"/>
    <magic priority="60">
      <match type="string" offset="1:16" value="&quot;highwater_workspace&quot;"/>
    </magic>
  </mime-type>
</mime-info>
