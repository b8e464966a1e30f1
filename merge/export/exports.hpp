// Each export streams the selection in bounded memory, and returns notices for the user.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/trace.hpp"

namespace mpitap {

using Notices = std::vector<std::string>;
using Write = std::function<void(std::string_view)>;

/// What an export collects before it writes.
inline constexpr std::size_t export_buffer_bytes = 1U << 18;

Notices export_perfetto(const Trace& trace, const Selection& selection, const Write& write);
Notices export_chrome(const Trace& trace, const Selection& selection, const Write& write);
Notices export_interpol(const Trace& trace, const Selection& selection, const Write& write);

/// Makes `folder`, with traces.otf2 in it. `scratch` names a temporary file.
/// Only in a build that defines MPITAP_HAS_OTF2.
Notices export_otf2(const Trace& trace, const Selection& selection, const std::string& folder,
                    const std::string& scratch);

}  // namespace mpitap
