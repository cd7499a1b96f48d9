// Spreads prefetches of the rows that a group will write, and of those that the next will read, through the group's
// code, so that waiting for memory overlaps with arithmetic instead of following it.
#pragma once

#include "backends/cpu/assembler.hpp"

namespace dynjit::cpu {

class Prefetcher {
 public:
  /// The code finds the address of each array's first row in the RowAims that lie from the slot `aims` on.
  Prefetcher(const ir::Schedule& schedule, Lanes lanes, int aims, Assembler& assembler);

  /// False where the rows are too few to matter. Outputs are left out where they are too many to stay cached, or too
  /// many for the code to hide.
  bool is_active() const { return lines_per_instruction_ > 0; }
  /// How much arithmetic there is to hide each line of the outputs; 0 if those are left out.
  std::int64_t instructions_for_an_output_line() const { return instructions_for_an_output_line_; }

  /// Goes before the loop's own start, and `end_pass` before its end.
  void begin_listing(const ir::Listing& listing);
  void after_instruction();
  void end_pass();

 private:
  struct Stream {
    int array = 0;
    int lines = 0;
    int fetched = 0;
  };

  void aim_at_largest_rest();

  Assembler& out_;
  int aims_;
  std::vector<Stream> streams_;
  std::int64_t instructions_for_an_output_line_ = 0;
  double lines_per_instruction_ = 0;
  double due_ = 0;
  Stream* aim_ = nullptr;
  int rows_ = 1;       ///< Of the current listing; each prefetch in it covers this many lines.
  int since_aim_ = 0;  ///< Lines in this pass.
};

}  // namespace dynjit::cpu
