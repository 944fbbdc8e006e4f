# shellcheck shell=bash
# Runs serve.sh, which is in NBFERRY_SERVE, in a login shell. Requests and answers move to
# descriptors of their own, out of the way of start-up files that read or print.
exec 61<&0 62>&1 63>&2 </dev/null >&2
# The frame that says "ready" also says what stands in front of each session.
nbferry_found=${SSH_ORIGINAL_COMMAND+forced}
[[ -z $nbferry_found ]] || nbferry_found+=" $(PATH=$PATH:/usr/sbin:/usr/local/sbin type -P login_duo)"
NBFERRY_READY="<$NBFERRY_READY>$nbferry_found</${NBFERRY_READY}000"
# shellcheck disable=SC2016
serve='\builtin eval "$NBFERRY_SERVE"'
bash -l -c "$serve" nbferry
# 97 is the end of serve.sh, and more is a signal. Less means that a start-up file left early,
# as with "exec zsh". The site's own profile is enough to find the scheduler and the modules.
(($? >= 97)) || exec bash --norc -c ". /etc/profile; $serve" nbferry
