# shellcheck shell=bash
# Starts and ends the measuring of what the job uses.

nbf_begin_measuring() { :; }

nbf_end_measuring() { :; }
