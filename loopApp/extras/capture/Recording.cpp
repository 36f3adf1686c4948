#include "Recording.h"

#include <cstdio>
#include <endian.h>
#include <sys/stat.h>

#include <rtloop/options/Error.h>

namespace rtloop {
namespace {

constexpr Word magic = 0x525450414354'5289; // the bytes "\x89RTCAPTR"
constexpr std::size_t longestImage = std::size_t{1} << 27;
constexpr const char* notAnImage = "it is not a replay file. `rtloop capture --from FILE -o NAME.replay` writes one";

[[noreturn]] void refuseDamaged() {
    throw Error("it is damaged or cut short");
}

Word checksum(const Word* words, std::size_t count) {
    Word sum = 0;
    for (std::size_t index = 0; index < count; ++index)
        sum += (2 * index + 1) * words[index];
    return sum;
}

/// Lists each structure's fields once, for writing and for reading.
template <typename Archive, typename Item>
void fields(Archive& archive, Item& item) {
    using Type = std::remove_const_t<Item>;
    const auto all = [&](auto&... each) { (archive.transfer(each), ...); };
    if constexpr (std::is_same_v<Type, Column>)
        all(item.name, item.unit);
    else if constexpr (std::is_same_v<Type, Setting>)
        all(item.name, item.kind, item.value.number, item.value.text, item.value.elements);
    else if constexpr (std::is_same_v<Type, Change>)
        all(item.sample, item.generation, item.node, item.settings);
    else if constexpr (std::is_same_v<Type, Shaping>)
        all(item.ramp, item.slew, item.fade, item.isDigital);
    else if constexpr (std::is_same_v<Type, SignalShape>)
        all(item.name, item.kind, item.width, item.units, item.min, item.max);
    else if constexpr (std::is_same_v<Type, NodeShape>)
        all(item.name, item.type, item.kind, item.wires, item.options, item.signals, item.regions);
    else
        all(item.loop, item.block, item.number, item.cause, item.isPostMortem, item.rate, item.clockOffset,
            item.columns, item.stride, item.firstShown, item.triggerRow, item.rows, item.changes, item.whyNoReplay,
            item.firstReplayed, item.nodes, item.columnPlaces, item.inputPlaces, item.outputPlaces, item.checkpoint);
    if (archive.version < 2)
        return;
    if constexpr (std::is_same_v<Type, SignalShape>)
        all(item.shaping);
    else if constexpr (std::is_same_v<Type, Recording>)
        all(item.engineRegions);
}

using Array = std::shared_ptr<const std::vector<double>>;

struct Writer {
    void transfer(Word word) { words.push_back(word); }
    void transfer(Nanos time) { words.push_back(time); }
    void transfer(double number) { words.push_back(toWord(number)); }
    void transfer(const std::string& text) {
        words.push_back(text.size());
        for (std::size_t first = 0; first < text.size(); first += sizeof(Word)) {
            Word word = 0;
            text.copy(reinterpret_cast<char*>(&word), sizeof word, first);
            words.push_back(le64toh(word));
        }
    }
    void transfer(const Array& array) {
        words.push_back(array ? 1 : 0);
        if (array)
            transfer(*array);
    }
    template <typename Item>
    void transfer(const std::vector<Item>& items) {
        words.push_back(items.size());
        for (const Item& item : items)
            transfer(item);
    }
    template <typename Item>
    void transfer(const Item& item) {
        fields(*this, item);
    }

    Words words;
    static constexpr Word version = Recording::newestVersion;
};

struct Reader {
    Word take() {
        if (next == end)
            refuseDamaged();
        return *next++;
    }
    std::size_t takeCount(std::size_t perWord) {
        const Word count = take();
        if (count > static_cast<Word>(end - next) * perWord)
            refuseDamaged();
        return count;
    }

    void transfer(Word& word) { word = take(); }
    void transfer(Nanos& time) { time = static_cast<Nanos>(take()); }
    void transfer(double& number) { number = toDouble(take()); }
    void transfer(std::string& text) {
        for (const std::size_t length = takeCount(sizeof(Word)); text.size() < length;) {
            const Word word = htole64(take());
            text.append(reinterpret_cast<const char*>(&word), std::min(sizeof word, length - text.size()));
        }
    }
    void transfer(Array& array) {
        if (take() == 0)
            return;
        std::vector<double> elements;
        transfer(elements);
        array = std::make_shared<const std::vector<double>>(std::move(elements));
    }
    template <typename Item>
    void transfer(std::vector<Item>& items) {
        items.resize(takeCount(1));
        for (Item& item : items)
            transfer(item);
    }
    template <typename Item>
    void transfer(Item& item) {
        fields(*this, item);
    }

    const Word* next;
    const Word* end;
    Word version;
};

/// So that no index into a recording needs checking later.
bool isConsistent(const Recording& recording) {
    if (recording.stride < Sample::words + recording.columns.size() || recording.rows.size() % recording.stride != 0)
        return false;
    if (!recording.whyNoReplay.empty())
        return true;
    std::size_t elements = 0;
    std::size_t checkpointWords = checkpointHeaderWords;
    for (const NodeShape& node : recording.nodes) {
        for (const SignalShape& signal : node.signals) {
            const std::size_t limits = signal.kind == SignalShape::actuators ? signal.width : 0;
            if (signal.width > longestImage || signal.min.size() != limits || signal.max.size() != limits ||
                signal.shaping.size() != (recording.version < 2 ? 0 : limits))
                return false;
            elements += signal.width;
        }
        for (const Word bytes : node.regions)
            checkpointWords += wordsFor(bytes);
    }
    for (const Word bytes : recording.engineRegions)
        checkpointWords += wordsFor(bytes);
    std::size_t stride = Sample::words + recording.markWords();
    for (const Words* places : {&recording.columnPlaces, &recording.inputPlaces, &recording.outputPlaces}) {
        stride += places->size();
        for (const Word place : *places)
            if (place >= elements)
                return false;
    }
    return stride == recording.stride && recording.columnPlaces.size() == recording.columns.size() &&
           recording.checkpoint.size() == checkpointWords && recording.firstReplayed < recording.rowCount();
}

} // namespace

Words pack(const Recording& recording) {
    Writer writer{{magic, Recording::newestVersion}};
    writer.transfer(recording);
    writer.transfer(checksum(writer.words.data(), writer.words.size()));
    return std::move(writer.words);
}

std::size_t packedSize(const Change& change) {
    Writer writer;
    writer.transfer(change);
    return writer.words.size();
}

Recording unpack(const Words& image) {
    if (image.size() < 3 || image[0] != magic)
        throw Error(notAnImage);
    if (image[1] == 0 || image[1] > Recording::newestVersion)
        throw Error("its format has version " + std::to_string(image[1]) + ", and this rtloop reads versions 1 to " +
                    std::to_string(Recording::newestVersion));
    if (image.back() != checksum(image.data(), image.size() - 1))
        refuseDamaged();
    Recording recording;
    Reader reader{image.data() + 2, &image.back(), recording.version = image[1]};
    reader.transfer(recording);
    if (reader.next != reader.end || !isConsistent(recording))
        refuseDamaged();
    // Version 1 told a capture from the law's blocks only by its type.
    for (NodeShape& node : recording.nodes)
        node.kind = recording.version < 2 && node.type == "capture" ? NodeShape::onlooker : node.kind;
    return recording;
}

Words readImage(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0)
        throw Error(std::strerror(errno));
    if (!S_ISREG(status.st_mode))
        throw Error(notAnImage);
    if (status.st_size / sizeof(Word) > longestImage)
        throw Error("it is larger than 1 GiB");
    Words image(status.st_size / sizeof(Word));
    std::FILE* const file = std::fopen(path.c_str(), "rb");
    if (!file)
        throw Error(std::strerror(errno));
    image.resize(std::fread(image.data(), sizeof(Word), image.size(), file));
    std::fclose(file);
    for (Word& word : image)
        word = le64toh(word);
    return image;
}

} // namespace rtloop
