#!/bin/sh
# Stands in for Ninja. CMake asks for its version, and runs one older than 1.10 for nothing else.
echo 1.9.0
