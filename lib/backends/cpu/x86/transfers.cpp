#include "backends/cpu/transferring.hpp"
#include "backends/cpu/x86/isa.hpp"

namespace dynjit::cpu {

TransferRoutines x86_transfer_routines(Lanes lanes) {
  return with_isa(lanes, []<class Isa>(Isa) { return transfer_routines_for<Isa>(); });
}

}  // namespace dynjit::cpu
