#include "PortDriver.h"

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include <alarm.h>
#include <epicsStdio.h>

#include <rtloop/options/Error.h>

namespace rtloop {
namespace {

constexpr int valueInterfaces = asynInt32Mask | asynInt64Mask | asynFloat64Mask | asynOctetMask | asynFloat64ArrayMask;

using PortLock = std::lock_guard<asynPortDriver>;

asynParamType asynTypeOf(Pv::Type type) {
    constexpr asynParamType types[] = {asynParamInt32, asynParamInt64, asynParamFloat64, asynParamOctet,
                                       asynParamFloat64Array};
    return types[static_cast<int>(type)];
}

int alarmOf(const Reading& reading) {
    return reading.severity == Severity::None ? NO_ALARM : STATE_ALARM;
}

asynStatus refuse(asynUser* user, const std::string& reason) {
    epicsSnprintf(user->errorMessage, user->errorMessageSize, "%s", reason.c_str());
    return asynError;
}

} // namespace

PortDriver::PortDriver(Port& port)
    : asynPortDriver(port.name().c_str(), 1, valueInterfaces | asynDrvUserMask, valueInterfaces, 0, 1, 0, 0),
      port_(port), isPublished_(port.table().entries().size()) {
    for (const Pv& pv : port.table().entries()) {
        int index = 0;
        if (createParam(pv.name().c_str(), asynTypeOf(pv.type()), &index) != asynSuccess)
            throw Error("asyn refused the parameter " + pv.name());
    }
}

void PortDriver::publish(const Pv& pv, const Reading& reading, const epicsTimeStamp& time) {
    {
        const PortLock lock(*this);
        setTimeStamp(&time);
        store(pv, reading);
    }
    // Without the port's lock. The callback of a text or an array may lock its record, and a linked output record
    // takes the two locks in the other order. No other thread changes what these calls read.
    if (pv.type() == Pv::Type::Array)
        doCallbacksFloat64Array(const_cast<double*>(reading.elements()), reading.elementCount(),
                                static_cast<int>(pv.index()), 0);
    asynPortDriver::callParamCallbacks(0, 0);
}

void PortDriver::store(const Pv& pv, const Reading& reading) {
    const int index = static_cast<int>(pv.index());
    if (pv.type() == Pv::Type::Int32)
        setIntegerParam(index, reading.value.integer());
    else if (pv.type() == Pv::Type::Int64)
        setInteger64Param(index, reading.count);
    else if (pv.type() == Pv::Type::Float64)
        setDoubleParam(index, reading.value.number);
    else if (pv.type() == Pv::Type::Text)
        setStringParam(index, reading.value.text);
    setParamAlarmStatus(index, alarmOf(reading));
    setParamAlarmSeverity(index, static_cast<int>(reading.severity));
    isPublished_[pv.index()] = true;
}

/// asyn calls this once from a thread of its own, which would race with the publisher.
asynStatus PortDriver::callParamCallbacks(int, int) {
    return asynSuccess;
}

/// asyn's own compares the name with every parameter's, for each record.
asynStatus PortDriver::findParam(int, const char* name, int* index) {
    const Pv* const pv = name ? port_.table().find(name) : nullptr;
    if (!pv || !isParameter(*pv))
        return asynParamNotFound;
    *index = static_cast<int>(pv->index());
    return asynSuccess;
}

/// There is only one, and asyn asks for that of every client at each change.
asynStatus PortDriver::getAddress(asynUser*, int* address) {
    *address = 0;
    return asynSuccess;
}

Pv* PortDriver::entry(const asynUser* user, Pv::Type type) {
    const auto index = static_cast<std::size_t>(user->reason);
    Pv* const pv = index < isPublished_.size() ? &port_.table().entries()[index] : nullptr;
    return pv && pv->type() == type ? pv : nullptr;
}

asynStatus PortDriver::write(asynUser* user, Pv::Type type, const Value& value) {
    Pv* const pv = entry(user, type);
    if (!pv)
        return refuse(user, "the parameter is of another type");
    const std::string reason = pv->write(value);
    return reason.empty() ? asynSuccess : refuse(user, reason);
}

asynStatus PortDriver::writeInt32(asynUser* user, epicsInt32 value) {
    return write(user, Pv::Type::Int32, Value::of(value));
}

asynStatus PortDriver::writeInt64(asynUser* user, epicsInt64 value) {
    return write(user, Pv::Type::Int64, Value::of(static_cast<double>(value)));
}

asynStatus PortDriver::writeFloat64(asynUser* user, epicsFloat64 value) {
    return write(user, Pv::Type::Float64, Value::of(value));
}

asynStatus PortDriver::writeOctet(asynUser* user, const char* text, size_t length, size_t* written) {
    *written = length;
    return write(user, Pv::Type::Text, Value::of(std::string(text, std::find(text, text + length, '\0'))));
}

asynStatus PortDriver::writeFloat64Array(asynUser* user, epicsFloat64* elements, size_t count) {
    return write(user, Pv::Type::Array, Value::of(std::vector<double>(elements, elements + count)));
}

/// The list is empty until the first update, and a setpoint that has just been written is not there yet.
bool PortDriver::isInAsynsList(const asynUser* user) {
    const auto index = static_cast<std::size_t>(user->reason);
    return index < isPublished_.size() && isPublished_[index] && !port_.table().entries()[index].writable();
}

template <typename Take>
asynStatus PortDriver::readEntry(asynUser* user, Pv::Type type, Take take) {
    const Pv* const pv = entry(user, type);
    if (!pv)
        return refuse(user, "the parameter is of another type");
    const Reading reading = pv->read();
    take(reading);
    user->alarmStatus = alarmOf(reading);
    user->alarmSeverity = static_cast<int>(reading.severity);
    return getTimeStamp(&user->timestamp);
}

asynStatus PortDriver::readInt32(asynUser* user, epicsInt32* value) {
    if (isInAsynsList(user))
        return asynPortDriver::readInt32(user, value);
    return readEntry(user, Pv::Type::Int32, [&](const Reading& reading) { *value = reading.value.integer(); });
}

asynStatus PortDriver::readInt64(asynUser* user, epicsInt64* value) {
    if (isInAsynsList(user))
        return asynPortDriver::readInt64(user, value);
    return readEntry(user, Pv::Type::Int64, [&](const Reading& reading) { *value = reading.count; });
}

asynStatus PortDriver::readFloat64(asynUser* user, epicsFloat64* value) {
    if (isInAsynsList(user))
        return asynPortDriver::readFloat64(user, value);
    return readEntry(user, Pv::Type::Float64, [&](const Reading& reading) { *value = reading.value.number; });
}

asynStatus PortDriver::readOctet(asynUser* user, char* text, size_t capacity, size_t* count, int* endReason) {
    if (isInAsynsList(user))
        return asynPortDriver::readOctet(user, text, capacity, count, endReason);
    if (endReason)
        *endReason = ASYN_EOM_END;
    return readEntry(user, Pv::Type::Text, [&](const Reading& reading) {
        *count = std::min(capacity, reading.value.text.size() + 1);
        std::snprintf(text, capacity, "%s", reading.value.text.c_str());
    });
}

/// asyn's list holds no arrays.
asynStatus PortDriver::readFloat64Array(asynUser* user, epicsFloat64* elements, size_t capacity, size_t* count) {
    return readEntry(user, Pv::Type::Array, [&](const Reading& reading) {
        *count = std::min(capacity, reading.elementCount());
        std::copy_n(reading.elements(), *count, elements);
    });
}

void PortDriver::report(FILE* file, int details) {
    if (port_.report)
        std::fputs(port_.report(details).c_str(), file);
    // Through memory: the parameters need the lock, and no write may wait for a terminal.
    char* text = nullptr;
    std::size_t length = 0;
    FILE* const memory = open_memstream(&text, &length);
    if (!memory)
        return;
    {
        const PortLock lock(*this);
        asynPortDriver::report(memory, details);
    }
    std::fclose(memory);
    std::fwrite(text, 1, length, file);
    std::free(text);
}

} // namespace rtloop
