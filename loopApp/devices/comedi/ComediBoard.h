#pragma once

#include "Board.h"

namespace rtloop::comedi {

/// In the order of AREF_GROUND and its kin.
inline const std::vector<std::string> referenceNames{"ground", "common", "diff", "other"};

/// What the device `comedi` declares. It needs no comedilib, so that a loop can be checked and simulated anywhere.
class ComediBoard : public Board {
public:
    static constexpr const char* typeName = "comedi";
    static constexpr const char* typeHelp =
        "A board with a comedi driver, in a build with WITH_COMEDI. Not run on hardware.";

protected:
    struct Subdevice {
        std::string option;
        std::optional<unsigned> given;
        unsigned index = 0;
    };

    void declare(Declaration& node) override {
        declareBoard(node,
                     {"The board's device file, such as /dev/comedi0", "such as PFI0 or the driver's number", false});
        references_ = node.perChannel("ai", options_.aiChannels.size(), "reference", Spec::choice(referenceNames),
                                      "Input reference: single-ended or differential");
        calibration_ = node.option("calibration", Spec::text().length(1, 1000).orWord("none"),
                                   "For a board that is calibrated in software: a file other than its usual one, or "
                                   "`none`")
                           .text;
        node.options.describeLast("a path, or none");
        bufferBytes_ = node.option("buffer", Spec::integer().range(4096, 1 << 28),
                                   "Bytes of backlog that the kernel keeps; by default as the board is set")
                           .integer();
        for (Subdevice* each : {&aiSubdevice_, &aoSubdevice_, &diSubdevice_, &doSubdevice_}) {
            const Value index = node.option(each->option, Spec::integer().range(0, 255),
                                            "Subdevice number; by default the first suitable one");
            if (index.given)
                each->given = index.integer();
        }
        node.output(partialScans_, "partialScans", "Reads that ended within a scan");
        node.output(dropped_, "dropped", "Scans dropped for a newer one");
        node.output(overflows_, "overflows", "Times that the buffer overflowed");
        node.output(stops_, "stops", "Times that the command stopped otherwise");
    }

    void prepare(Setup& setup) override {
        Board::prepare(setup);
        if (options_.role == BoardOptions::Role::Follower && options_.clockInput.empty())
            throw Error("comedi cannot route the trigger's clock here: wire it to an input, as in via=PFI0");
        if (!options_.isClocked() && bufferBytes_ != 0)
            throw Error("buffer= has no effect on a board that converts on demand");
    }

    Subdevice aiSubdevice_{"aiSubdevice", {}}, aoSubdevice_{"aoSubdevice", {}};
    Subdevice diSubdevice_{"diSubdevice", {}}, doSubdevice_{"doSubdevice", {}};
    std::vector<Value> references_;
    std::string calibration_;
    unsigned bufferBytes_ = 0;
    Output partialScans_, dropped_, overflows_, stops_;
};

} // namespace rtloop::comedi
