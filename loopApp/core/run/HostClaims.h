// Which process owns which output, for the whole host. A claim is a lock on some bytes of one file, so the kernel
// drops it however its owner ends.
#pragma once

#include <string>
#include <sys/types.h>

namespace rtloop::hostClaims {

/// Returns 0, or the id of the other process that has `key`. While the guardian of an owner that has ended is at
/// work, it waits, and gives notice that names `shown`. Throws Error if the file cannot be locked.
pid_t take(const std::string& key, const std::string& shown);
void release(const std::string& key) noexcept;

/// The end of a refusal.
std::string belongsTo(pid_t owner);

void setWaitNotice(void (*notice)(const std::string& message));

/// Whoever inherits this descriptor keeps the next owner waiting, until it closes it.
int descriptorForGuardians();
/// For a guardian, which acts under its IOC's claims: take() always succeeds from now on.
void leaveToTheIoc();

} // namespace rtloop::hostClaims
