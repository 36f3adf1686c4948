#pragma once

#include <vector>

#include <rtloop/pv/PvTable.h>

struct dbCommon;

namespace rtloop {

/// The records of any type whose asyn link names this entry. For use once iocInit has initialised them.
const std::vector<dbCommon*>& asynRecordsOf(const Pv& pv);

} // namespace rtloop
