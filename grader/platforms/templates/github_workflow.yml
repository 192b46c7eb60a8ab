# The public checks, as feedback on every push. The grade of record comes from the instructor's autograder.
name: Checks

on:
  push:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: checks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        id: python
        with:
          python-version: "PYTHON_VERSION"
      - uses: actions/cache/restore@v6
        id: cache
        with:
          path: .venv
          key: rlgrade-${{ runner.os }}-${{ steps.python.outputs.python-version }}-${{ hashFiles('pyproject.toml', 'grading/install.py', 'grading/grader/**') }}
      - name: Install
        if: steps.cache.outputs.cache-hit != 'true'
        run: |
          python -m venv .venv
          .venv/bin/python grading/install.py
      # Saved before the checks, because a job that fails saves nothing at its end.
      - uses: actions/cache/save@v6
        if: steps.cache.outputs.cache-hit != 'true'
        with:
          path: .venv
          key: ${{ steps.cache.outputs.cache-primary-key }}
      - name: Check
        run: .venv/bin/grade check --github
