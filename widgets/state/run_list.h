#pragma once

#include "core/output/wording/study.h"

#include <QObject>

namespace hw {

/// The open runs, if there are more than two. The session fills it in, and acts on the user's choice.
class RunList final : public QObject {
    Q_OBJECT
public:
    struct Pair {
        std::size_t a = 0;
        std::optional<std::size_t> b;
    };

    void set(std::shared_ptr<const Study> study, Pair shown) {
        m_study = std::move(study);
        m_shown = shown;
    }
    /// Null for one run, or two.
    [[nodiscard]] const Study* study() const { return m_study.get(); }
    [[nodiscard]] Pair shown() const { return m_shown; }

signals:
    void chosen(hw::RunList::Pair wanted);

private:
    std::shared_ptr<const Study> m_study;
    Pair m_shown;
};

} // namespace hw
