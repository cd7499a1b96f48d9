#include "backends/cpu/transposing.hpp"
#include "backends/cpu/x86/isa.hpp"

namespace dynjit::cpu {

Transposer x86_transposer(Lanes lanes) {
  return with_isa(lanes, []<class Isa>(Isa) { return transposer_for<Isa>(); });
}

}  // namespace dynjit::cpu
