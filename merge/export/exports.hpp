// Each export streams the selection, and returns notices for the user.
#pragma once

#include <string>
#include <vector>

#include "core/timeline/reader.hpp"
#include "merge/render/buffer.hpp"

namespace mpitap::exports {

using index::Trace;
using timeline::Operation;
using timeline::Side;

using Notices = std::vector<std::string>;

Notices export_perfetto(const Trace& trace, const Selection& selection, const render::Write& write);
Notices export_chrome(const Trace& trace, const Selection& selection, const render::Write& write);
Notices export_interpol(const Trace& trace, const Selection& selection, const render::Write& write);

/// Makes `folder`, with traces.otf2 in it. `scratch` names a temporary file.
/// Only in a build that defines MPITAP_HAS_OTF2.
Notices export_otf2(const Trace& trace, const Selection& selection, const std::string& folder,
                    const std::string& scratch);

}  // namespace mpitap::exports
