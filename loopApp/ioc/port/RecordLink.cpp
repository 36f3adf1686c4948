#include "RecordLink.h"

#include <callback.h>

#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>

#include "Links.h"

namespace rtloop {

/// Processes the records in the publisher's own thread: there is no queue to overflow, and no later update can
/// overtake an earlier one.
class ScanBinding final : public Binding {
public:
    static ScanBinding& of(Port& port) {
        static auto& bindings = *new std::map<Port*, ScanBinding*>;
        ScanBinding*& binding = bindings[&port];
        if (!binding) {
            binding = new ScanBinding;
            binding->scans_.resize(port.table().entries().size());
            port.addBinding(std::unique_ptr<Binding>(binding));
        }
        return *binding;
    }

    IOSCANPVT scanOf(const Pv& pv) {
        if (!scans_[pv.index()])
            scanIoInit(&scans_[pv.index()]);
        return scans_[pv.index()];
    }

    epicsTimeStamp time() {
        const Lock lock(mutex_);
        return time_;
    }

private:
    void notify(const std::vector<Pv*>& changes, const epicsTimeStamp& time) override {
        {
            const Lock lock(mutex_);
            time_ = time;
        }
        for (const Pv* pv : changes)
            for (int priority = 0; scans_[pv->index()] && priority < NUM_CALLBACK_PRIORITIES; ++priority)
                scanIoImmediate(scans_[pv->index()], priority);
    }

    std::vector<IOSCANPVT> scans_;
    Mutex mutex_;
    epicsTimeStamp time_{};
};

RecordLink::RecordLink(const std::string& text, Pv::Type type, bool forWriting) {
    const auto [portName, name] = parsePortLink(text);
    Port* const port = Port::find(portName);
    if (!port)
        throw Error("there is no loop or port \"" + portName + "\". " + suggestion(portName, Port::names()));
    pv = port->table().find(name);
    if (!pv) {
        std::vector<std::string> known;
        for (const Pv& each : port->table().entries())
            known.push_back(each.name());
        throw Error(portName + " has no \"" + name + "\". " + suggestion(name, known));
    }
    if (pv->type() != type)
        throw Error(name + " does not fit this type of record");
    if (forWriting && !pv->writable())
        throw Error(name + " is read-only");
    binding_ = &ScanBinding::of(*port);
    scan = binding_->scanOf(*pv);
}

epicsTimeStamp RecordLink::time() const {
    return binding_->time();
}

} // namespace rtloop
