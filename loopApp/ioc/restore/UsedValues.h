#pragma once

namespace rtloop {

/// After autosave's second pass: gives each entry what was restored into its readback, which is what the loop used.
void restoreUsedValues();

} // namespace rtloop
