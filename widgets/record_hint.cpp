#include "widgets/record_hint.h"

#include "widgets/theme.h"

#include <QFontDatabase>
#include <QLabel>

namespace hw {

RecordHint::RecordHint(const QString& title, const QString& introduction) : Card(title) {
    QLabel* text = plainLabel(introduction, theme::font(), theme::quietInk);
    text->setWordWrap(true);
    addBody(text);

    QFont fixed = QFontDatabase::systemFont(QFontDatabase::FixedFont);
    fixed.setPixelSize(12);
    QLabel* code = plainLabel("torch.cuda.memory._record_memory_history(stacks=\"python\", max_entries=1_000_000)\n"
                              "try:\n"
                              "    train()\n"
                              "finally:\n"
                              "    torch.cuda.memory._dump_snapshot(f\"snapshot_rank{rank}.pickle\")",
                              fixed, theme::ink);
    code->setProperty("role", "code");
    code->setTextInteractionFlags(Qt::TextSelectableByMouse);
    addBody(code);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);
}

} // namespace hw
