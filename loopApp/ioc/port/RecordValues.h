// Moves values between a table's entries and the VAL fields of records.
#pragma once

#include <algorithm>

#include <aiRecord.h>
#include <aoRecord.h>
#include <biRecord.h>
#include <boRecord.h>
#include <dbCommon.h>
#include <int64inRecord.h>
#include <longinRecord.h>
#include <longoutRecord.h>
#include <lsiRecord.h>
#include <lsoRecord.h>
#include <mbbiRecord.h>
#include <mbboRecord.h>
#include <menuFtype.h>
#include <waveformRecord.h>

#include <rtloop/pv/PvTable.h>

namespace rtloop {

template <typename Record>
constexpr bool isLongString = std::is_same_v<Record, lsiRecord> || std::is_same_v<Record, lsoRecord>;

/// A waveform holds doubles, or the characters of a text.
template <typename Record>
void load(Record& record, const Reading& reading) {
    if constexpr (std::is_same_v<Record, waveformRecord>) {
        if (record.ftvl == menuFtypeDOUBLE) {
            record.nord = std::min<std::size_t>(reading.elementCount(), record.nelm);
            std::copy_n(reading.elements(), record.nord, static_cast<double*>(record.bptr));
        } else {
            record.nord = std::min<std::size_t>(reading.value.text.size() + 1, record.nelm);
            std::copy_n(reading.value.text.c_str(), record.nord, static_cast<char*>(record.bptr));
        }
    } else if constexpr (isLongString<Record>) {
        record.len = reading.value.text.copy(record.val, record.sizv - 1) + 1;
        record.val[record.len - 1] = '\0';
    } else if constexpr (std::is_same_v<Record, int64inRecord>) {
        record.val = reading.count;
    } else if constexpr (std::is_same_v<Record, aoRecord>) {
        record.val = record.oval = record.pval = reading.value.number;
    } else if constexpr (std::is_same_v<Record, aiRecord>) {
        record.val = reading.value.number;
    } else {
        record.val = reading.value.integer();
    }
    record.udf = 0;
}

template <typename Record>
Value valueOf(const Record& record) {
    if constexpr (std::is_same_v<Record, waveformRecord>) {
        if (record.ftvl != menuFtypeDOUBLE) {
            const auto* const text = static_cast<const char*>(record.bptr);
            return Value::of(std::string(text, std::find(text, text + record.nord, '\0')));
        }
        const auto* const elements = static_cast<const double*>(record.bptr);
        return Value::of(std::vector<double>(elements, elements + record.nord));
    } else if constexpr (isLongString<Record>) {
        return Value::of(std::string(record.val));
    } else if constexpr (std::is_same_v<Record, aoRecord>) {
        return Value::of(record.oval);
    } else {
        return Value::of(static_cast<double>(record.val));
    }
}

} // namespace rtloop
