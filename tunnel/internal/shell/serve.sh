# shellcheck shell=bash
# Answers requests from descriptor 61: stdout goes to 62 and stderr to 63. Writes no file.
#   run MARK SIZE, then SIZE bytes for printf %b    start a script
#   done                                            its answer has arrived
#   kill                                            nobody waits for it any longer
#   ping                                            print a NUL byte to 63, at any time

# Undo what start-up files may have set. The backslashes pass over aliases.
\builtin set +aefuvxBCET +o pipefail +o posix
\builtin unalias -a
\builtin unset -f printf read eval exec kill set trap disown shopt unset
trap - DEBUG ERR EXIT RETURN
shopt -u expand_aliases failglob nullglob nocaseglob nocasematch xpg_echo
unset NBFERRY_SERVE CDPATH GLOBIGNORE
IFS=$' \t\n'
exec </dev/null >/dev/null 2>&1
# With job control each script has a process group to kill, which setsid leaves.
set -Bm
# A start-up file may have broken PATH.
nbferry_cat=$(PATH=/usr/bin:/bin:$PATH type -P cat)

printf '%s' "$NBFERRY_READY" >&62
unset NBFERRY_READY
# -t overrides TMOUT, which sites make read-only.
while read -r -t 2000000 -u 61 nbferry_verb nbferry_mark nbferry_size; do
	case $nbferry_verb in
	run)
		# With a time limit, bash reads byte by byte.
		IFS='' read -r ${TMOUT:+-t2000000} -u 61 -N "$nbferry_size" nbferry_script || break
		printf -v nbferry_script %b "$nbferry_script"
		# The relays end with the request, so that a straggler cannot write into a later answer.
		exec 64> >(exec "$nbferry_cat" >&62 61<&-)
		nbferry_out=$!
		exec 65> >(exec "$nbferry_cat" >&63 61<&- 64>&-)
		nbferry_err=$!
		(
			set +m
			exec 61<&- 62>&- 63>&-
			printf '<%s>' "$nbferry_mark" >&64
			printf '<%s>' "$nbferry_mark" >&65
			(
				exec >&64 2>&65 64>&- 65>&-
				eval "$nbferry_script"
			)
			printf '</%s%03d' "$nbferry_mark" "$?" >&64
			printf '</%s000' "$nbferry_mark" >&65
		) &
		nbferry_job=$!
		disown
		nbferry_script=
		;;
	ping) printf '\0' >&63 ;;
	done | kill)
		[[ $nbferry_verb == "done" ]] || kill -KILL -- "-$nbferry_job"
		kill -KILL "$nbferry_out" "$nbferry_err"
		exec 64>&- 65>&-
		# A relay that is killed in a write still finishes it, which must not land in the next answer.
		[[ $nbferry_verb == "done" ]] || for _ in {1..500}; do
			kill -0 "$nbferry_out" || kill -0 "$nbferry_err" || break
			PATH=/usr/bin:/bin:$PATH sleep 0.01
		done
		;;
	esac
done
exit 97
