"""Applies the bundle's runtime inside a worker, so that a program behaves alike on every machine.

`packages` gives a stand-in for each library that is not provided. `one_process` and `libraries` make harmless what
would otherwise need another process, a compiler or a screen. `syntax` and `memory` hold a program to the promised
Python and to its memory, and `causes` tells which limit lies behind an exception.
"""
