#pragma once

namespace rtloop {

/// After autosave's second pass: gives each entry what was restored into its readback, which is what the loop used.
void restoreUsedValues();
/// After the setpoints' first processing: fills those readbacks, so that autosave finds no zeros there if it saves
/// before a binding has brought the first update.
void preloadUsedValues();

} // namespace rtloop
