#include "widgets/state/chosen_changes.h"

#include "core/analysis/changes/rewrites.h"
#include "core/output/wording/names.h"

namespace hw {

Changes chosenChanges(const Selection& selection) {
    constexpr qint64 most = 1'000'000'000;
    Changes changes;
    // A workspace may hold anything here.
    const QStringList words = selection.option("whatif.changes").split(' ');
    for (const Rewrite& rewrite : rewrites())
        for (const QString& word : words) {
            qint64 amount = rewrite.choices == nullptr ? word.section('=', 1).toLongLong() : 0;
            for (qint64 i = 1; rewrite.choices != nullptr && i <= std::ssize(rewrite.choices()); ++i)
                if (nameOf({rewrite.kind, i}) == word.toStdString()) amount = i;
            if (word.section('=', 0, 0).toStdString() != rewrite.name || rewrite.kind == Change::Kind::LengthCap ||
                amount > most || amount < (rewrite.amount == Rewrite::Amount::Needed ? 1 : 0))
                continue;
            changes.push_back({rewrite.kind, amount});
            break;
        }
    return changes;
}

void chooseChanges(Selection& selection, const Changes& changes) {
    QStringList words;
    for (const Change& change : changes)
        if (change.kind != Change::Kind::AllocatorConf && change.kind != Change::Kind::LengthCap)
            words.append(QString::fromStdString(nameOf(change)));
    selection.setOption("whatif.changes", words.join(' '));
}

void tryChanges(Selection& selection, const Changes& changes) {
    QString conf;
    QString length;
    for (const Change& change : changes) {
        if (change.kind == Change::Kind::AllocatorConf) conf = QString::fromStdString(change.conf);
        if (change.kind == Change::Kind::LengthCap) length = QString::number(change.amount);
    }
    selection.setOption("whatif.conf", conf);
    selection.setOption("whatif.length", length);
    chooseChanges(selection, changes);
    emit selection.viewWanted("whatif");
}

} // namespace hw
