#pragma once

#include "app/report/report_contents.h"
#include "widgets/controls/theme.h"

#include <QWidget>

class QBoxLayout;

namespace hw {

/// A report as one column of text and of the window's own views, off the screen. It is made in short stages, between
/// which the application answers the user. It has its own theme, whatever the application's is.
class ReportPage final : public QObject {
public:
    static constexpr int width = 840; ///< about that of a comment on GitHub

    /// Returns when all is laid out. Throws if something cannot be loaded.
    ReportPage(ReportSubject subject, ReportOptions options);

    [[nodiscard]] const QString& title() const { return m_title; }
    [[nodiscard]] const ReportContents& contents() const { return m_contents; }
    [[nodiscard]] QWidget& whole() const { return *m_page; }
    /// By a section's `figure`.
    [[nodiscard]] QWidget& figure(const std::string& key) const { return *m_figures.at(key); }

    /// Of the whole, or of a figure.
    [[nodiscard]] QImage pictureOf(QWidget& widget) const;
    void paintOn(QPainter& painter) const;

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    /// Does some work in the report's theme, and then lets the application answer.
    void stage(const std::function<void()>& work) const;
    void waitForJobs();
    void makeFigure(const std::string& key);
    void addHeading(QBoxLayout& layout);
    void addSection(QBoxLayout& layout, const ReportSection& section);
    void addItems(QBoxLayout& layout, const ReportSection& section) const;
    void fitFigures();
    void keepToOnePage();

    ReportOptions m_options;
    theme::Mode m_theme;
    QString m_title;
    QString m_error;
    ReportContents m_contents;
    Selection m_selection;
    std::unique_ptr<QWidget> m_page;
    std::map<std::string, QWidget*> m_figures;
};

} // namespace hw
