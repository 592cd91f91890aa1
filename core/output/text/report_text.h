#pragma once

#include "core/analysis/compare/comparison.h"
#include "core/output/wording/fix_table.h"
#include "core/run/run.h"

#include <functional>

namespace hw {

/// A part of a report, from which both the page and the Markdown are made.
struct ReportSection {
    enum class Marks : std::uint8_t { Bullets, Numbers, Callouts, Frames };
    std::string heading;
    std::string figure; ///< "budget", "fixes", the key of a view, or nothing
    std::vector<std::string> items;
    Marks marks = Marks::Bullets;
    std::size_t firstNumber = 1;
    /// For each item, or for none.
    std::vector<std::string> code = {};
    /// The items from this one on are the user's notes.
    std::size_t firstNote = SIZE_MAX;
};

/// What a report says, apart from its pictures.
struct ReportText {
    std::string title;
    std::string headline; ///< empty without the verdict
    std::string cause;
    std::vector<ReportSection> sections;
    FixTable fixes;

    /// Each adds nothing where there is nothing to say.
    void addList(std::string heading, std::vector<std::string> items);
    void addVerdict(const Run& run);
    void addComparison(const Comparison& comparison, const Analysis& base, const Analysis& head);
    void addFixes(const Analysis& analysis);
    void addStack(const Run& run);
    void addNotes(std::vector<std::string> notes);
};

/// `device` is the one that the plots are of, or null.
std::vector<std::string> linesOnInputs(const Run& run, const DeviceDigest* device, const std::string& prefix,
                                       bool hideNames);

/// `pictureOf` gives the link to a figure, or nothing if there is no picture of it.
std::string markdownOf(const ReportText& report, const std::function<std::string(const std::string&)>& pictureOf);

} // namespace hw
