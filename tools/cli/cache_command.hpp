#pragma once

namespace CLI {
class App;
}

namespace dynjit::cli {

/// Adds `dynjit cache`. Its verbs run as callbacks while the command line is parsed, and throw dynjit::Error.
void add_cache_command(CLI::App& app);

}  // namespace dynjit::cli
