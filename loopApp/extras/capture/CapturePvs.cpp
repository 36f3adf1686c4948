#include "CapturePvs.h"

#include <set>

#include <rtloop/options/Names.h>

namespace rtloop {
namespace {

using Type = Pv::Type;

/// A waveform of doubles carries the words bit for bit.
std::vector<double> asWaveform(const Words& image) {
    std::vector<double> waveform(image.size());
    std::memcpy(waveform.data(), image.data(), image.size() * sizeof(Word));
    return waveform;
}

/// A PVA field's name has no dot. a_b.c and a.b_c would then be alike.
std::string uniqueField(std::string name, std::set<std::string>& taken) {
    std::replace(name.begin(), name.end(), '.', '_');
    while (!taken.insert(name).second)
        name += '_';
    return name;
}

} // namespace

CapturePvs::CapturePvs(PvTable& table, const std::string& block, const CapturePlan& plan,
                       CaptureHistory::ImageSizes sizes, std::size_t keep)
    : keep_(keep), unread_(table.add(block + ":Unread", Type::Int32)),
      dropped_(table.add(block + ":Dropped", Type::Int32)), cause_(table.add(block + ":Cause", Type::Text)),
      samples_(table.add(block + ":Samples", Type::Int32)), tick_(table.add(block + ":Tick", Type::Array)),
      time_(table.add(block + ":Time", Type::Array)), image_(table.add(block + ":Image", Type::Array)),
      stream_(table.add(block + ":Stream", Type::Array)) {
    const std::string samples = std::to_string(plan.samples);
    table.addTemplate("capture.template", {{"NAME", block},
                                           {"SAMPLES", samples},
                                           {"COLUMNS", std::to_string(plan.columns.size() + 2)},
                                           {"IMAGE", std::to_string(sizes.capture)},
                                           {"STREAM", std::to_string(sizes.stream)}});
    std::vector<std::string> labels{"tick", "time"};
    std::set<std::string> fields;
    for (const Column& column : plan.columns) {
        const std::string index = std::to_string(data_.size());
        data_.push_back(&table.add(block + ":Data" + index, Type::Array));
        labels.push_back(column.name);
        table.addTemplate("captureSignal.template", {{"NAME", block},
                                                     {"INDEX", index},
                                                     {"FIELD", uniqueField(column.name, fields)},
                                                     {"ORDER", std::to_string(labels.size())},
                                                     {"SAMPLES", samples},
                                                     {"DESC", column.name},
                                                     {"EGU", column.unit}});
    }
    table.add(block + ":Labels", Type::Text).setText(joined(labels, ","));
    // Last, so that a client which sees it change finds the rest in place.
    number_ = &table.add(block + ":Number", Type::Int32);
    number_->set(0.0);
    samples_.set(0.0);
    cause_.setText("");
    stream_.setArray({});
}

void CapturePvs::add(Recording recording) {
    recording.number = ++count_;
    if (!recording.isPostMortem) {
        waiting_ = std::move(recording);
        return;
    }
    // The first trips explain the later ones, and the last is the one that the loop is in now.
    if (postMortems_.size() == keep_) {
        postMortems_.pop_back();
        ++droppedCount_;
    }
    postMortems_.push_back(std::move(recording));
}

void CapturePvs::release(std::optional<Word> number) {
    if (postMortems_.empty() || postMortems_.front().number != number.value_or(shown_))
        return;
    postMortems_.pop_front();
    if (postMortems_.empty())
        droppedCount_ = 0;
}

void CapturePvs::stream(const Recording& piece) {
    stream_.setArray(asWaveform(pack(piece)));
}

void CapturePvs::publish() {
    if (!postMortems_.empty()) {
        if (postMortems_.front().number != shown_)
            show(postMortems_.front());
    } else if (waiting_) {
        show(*waiting_);
        waiting_.reset();
    }
    unread_.set(static_cast<double>(postMortems_.size()));
    dropped_.set(static_cast<double>(droppedCount_));
}

void CapturePvs::show(const Recording& recording) {
    const auto fill = [&](Pv& pv, auto valueOf) {
        std::vector<double> values;
        values.reserve(recording.rowCount() - recording.firstShown);
        for (std::size_t index = recording.firstShown; index < recording.rowCount(); ++index)
            values.push_back(valueOf(recording.row(index)));
        pv.setArray(std::move(values));
    };
    fill(tick_, [](const Word* row) { return static_cast<double>(Sample::of(row).tick); });
    fill(time_, [&](const Word* row) {
        return toSeconds(Sample::of(row).start - Sample::of(recording.row(recording.triggerRow)).start);
    });
    for (std::size_t column = 0; column < data_.size(); ++column)
        fill(*data_[column], [&](const Word* row) { return toDouble(row[Sample::words + column]); });
    image_.setArray(asWaveform(pack(recording)));
    cause_.setText(recording.cause);
    samples_.set(static_cast<double>(recording.rowCount() - recording.firstShown));
    shown_ = recording.number;
    number_->set(static_cast<double>(shown_));
}

} // namespace rtloop
