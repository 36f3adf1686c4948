#include "BadLink.h"

#include <alarm.h>
#include <dbBase.h>
#include <dbCommon.h>
#include <devSup.h>

#include "Command.h"

namespace rtloop {

long refuseLink(dbCommon& record, const std::exception& cause) {
    printMessage(std::string(record.name) + ": ERROR: @" + dbGetDevLink(&record)->value.instio.string + ": " +
                 cause.what());
    record.pact = 1;
    record.stat = LINK_ALARM;
    record.sevr = INVALID_ALARM;
    // After an error these two would make no buffer, and the first client would crash the IOC.
    const std::string type = record.rdes->name;
    return type == "aai" || type == "aao" ? 0 : S_dev_badInpType;
}

} // namespace rtloop
