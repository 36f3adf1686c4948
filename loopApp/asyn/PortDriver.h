#pragma once

#include <vector>

#include <asynPortDriver.h>

#include "Port.h"

namespace rtloop {

/// A port as an asynPortDriver. A parameter's index is its entry's. Only the publisher changes asyn's parameters and
/// makes callbacks. It is never destroyed, since asyn before R4-45 cannot take a port away.
class PortDriver final : public asynPortDriver {
public:
    /// Throws Error if asyn refuses a parameter.
    explicit PortDriver(Port& port);

    bool isParameter(const Pv& pv) const { return pv.index() < isPublished_.size(); }

    /// For the publisher: sets the parameter, and calls its clients.
    void publish(const Pv& pv, const Reading& reading, const epicsTimeStamp& time);

private:
    void store(const Pv& pv, const Reading& reading);
    Pv* entry(const asynUser* user, Pv::Type type);
    bool isInAsynsList(const asynUser* user);
    asynStatus write(asynUser* user, Pv::Type type, const Value& value);
    template <typename Take>
    asynStatus readEntry(asynUser* user, Pv::Type type, Take take);

    asynStatus callParamCallbacks(int list, int address) override;
    asynStatus findParam(int list, const char* name, int* index) override;
    asynStatus getAddress(asynUser* user, int* address) override;
    asynStatus writeInt32(asynUser* user, epicsInt32 value) override;
    asynStatus writeInt64(asynUser* user, epicsInt64 value) override;
    asynStatus writeFloat64(asynUser* user, epicsFloat64 value) override;
    asynStatus writeOctet(asynUser* user, const char* text, size_t length, size_t* written) override;
    asynStatus writeFloat64Array(asynUser* user, epicsFloat64* elements, size_t count) override;
    asynStatus readInt32(asynUser* user, epicsInt32* value) override;
    asynStatus readInt64(asynUser* user, epicsInt64* value) override;
    asynStatus readFloat64(asynUser* user, epicsFloat64* value) override;
    asynStatus readOctet(asynUser* user, char* text, size_t capacity, size_t* count, int* endReason) override;
    asynStatus readFloat64Array(asynUser* user, epicsFloat64* elements, size_t capacity, size_t* count) override;
    void report(FILE* file, int details) override;

    Port& port_;
    /// Under the port's lock.
    std::vector<bool> isPublished_;
};

} // namespace rtloop
