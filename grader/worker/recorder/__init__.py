"""Makes the tape of a training program. It knows no algorithm: `grader.diagnosis` reads the tape.

`worlds` replaces what each environment says, within what `endings` allows. `tensors` and `networks` note what is
computed, `gradients` looks into each backward pass, `weights` follows optimisers and copies, and `lines` follows the
program's statements. `recording` puts them together and stops the program.
"""
