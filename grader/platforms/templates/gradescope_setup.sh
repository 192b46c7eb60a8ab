#!/usr/bin/env bash
# Runs once, when Gradescope builds the image. The system's Python is left alone.
set -euo pipefail
cd "$(dirname "$0")"
[ -f bundle.json ] || cd source

if ! python3 -c 'import ensurepip, ctypes; ctypes.CDLL("libseccomp.so.2")' 2>/dev/null; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install -y python3 python3-venv libseccomp2
fi

# Students may have a newer Python than the system's, so uv fetches one. RLGRADE_PYTHON names one to use instead.
if [ -n "${RLGRADE_PYTHON:-}" ]; then
  "$RLGRADE_PYTHON" -m venv venv
elif ! { python3 -m venv tools && tools/bin/pip install --quiet uv &&
  UV_PYTHON_INSTALL_DIR="$PWD/python" tools/bin/uv venv --no-project --no-cache --seed --python {{ newest }} venv; }; then
  echo "Python {{ newest }} could not be installed. Trying the system's." >&2
  python3 -m venv --clear venv
fi
rm -rf tools
if ! venv/bin/python -c 'import sys; sys.exit(sys.version_info < ({{ oldest | replace(".", ", ") }}))'; then
  echo "Students were promised Python {{ oldest }}, and this image has only $(venv/bin/python -V). Build it again." >&2
  exit 1
fi
PIP_NO_CACHE_DIR=1 venv/bin/python grading/install.py
chmod 600 bundle.json
venv/bin/python -I -m grader.sandbox.prepare
