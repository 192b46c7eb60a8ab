#!/usr/bin/env bash
# Runs once, when Gradescope builds the image. The system's Python is left alone.
set -euo pipefail
cd "$(dirname "$0")"
[ -f bundle.json ] || cd source

if ! python3 -c 'import ensurepip, ctypes; ctypes.CDLL("libseccomp.so.2")' 2>/dev/null; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install -y python3 python3-venv libseccomp2
fi
python3 -m venv venv
PIP_NO_CACHE_DIR=1 venv/bin/python grading/install.py
chmod 600 bundle.json
venv/bin/python -I -m grader.sandbox.prepare
