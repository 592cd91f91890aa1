"""Spells a snapshot's events as the pickler would, one at a time: ten gigabytes of them do not fit in memory."""

import io
import pickle


class EventWriter:
    def __init__(self, path):
        self.file = open(path, "wb", buffering=1 << 20)
        self.slots = {}  # of strings and frames
        self.stored = self.count = 0
        self.spelled = {}
        self.file.write(b"\x80\x04}(" + self.spell("device_traces") + b"]](")

    def spell(self, value):
        if isinstance(value, int):
            return pickle.dumps(value, 2)[2:-1]
        key = value if isinstance(value, str) else tuple(value.values())
        if key in self.slots:
            slot = self.slots[key]
            return b"h" + bytes([slot]) if slot < 256 else b"j" + slot.to_bytes(4, "little")
        self.slots[key] = self.stored
        self.stored += 1
        if isinstance(value, str):
            return b"\x8c" + bytes([len(value)]) + value.encode() + b"\x94"
        return b"}\x94(" + b"".join(self.spell(part) for item in value.items() for part in item) + b"u"

    def spell_all(self, key, values):
        if key in self.spelled:
            return self.spelled[key]
        stored = self.stored
        spelled = b"".join(map(self.spell, values))
        if stored == self.stored:
            self.spelled[key] = spelled
        return spelled

    def append(self, event):
        action, size, frames = event["action"], event["size"], event["frames"]
        self.stored += 1
        parts = [b"}\x94(", self.spell_all(action, ("action", action, "addr")),
                 b"\x8a\x06", event["addr"].to_bytes(6, "little"),
                 self.spell_all(size, ("size", size, "stream", 0, "time_us")),
                 b"\x8a\x07", event["time_us"].to_bytes(7, "little")]
        if "device_free" in event:
            parts += self.spell("device_free"), self.spell(event["device_free"])
        parts += self.spell_all("frames", ("frames",)), b"]\x94("
        self.stored += 1
        self.count += 1
        parts += (self.spell_all((frames[0]["name"], frames[0]["line"], len(frames)), frames),
                  b"eu" if self.count % 1000 else b"eue(")
        self.file.write(b"".join(parts))

    def finish(self, rest):
        self.file.write(b"ea")
        for item in rest.items():
            for part in item:
                spelled = io.BytesIO()
                pickler = pickle.Pickler(spelled, 2)
                pickler.fast = True  # without a memo, whose slots would not be this file's
                pickler.dump(part)
                self.file.write(spelled.getvalue()[2:-1])
        self.file.write(b"u.")
        self.file.close()
