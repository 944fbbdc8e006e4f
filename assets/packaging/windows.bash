# The packages for Windows. This is a part of pack, which sets the names that it uses.
# shellcheck shell=bash disable=SC2154,SC2164

pack_windows() (
	export GOOS=windows GOARCH=amd64 CC=x86_64-w64-mingw32-gcc
	need "$CC" zip
	folder=$name-$version-windows-$GOARCH
	# The go command links in such an object only from the program's own folder.
	trap 'rm -f cmd/*/resources_windows_amd64.syso' EXIT
	for program in nbferry nbferry-desktop; do
		"$work/packaging" resources "$program.exe" >"cmd/$program/resources_windows_amd64.syso"
	done
	build nbferry "$work/$folder/nbferry.exe"
	build nbferry-desktop "$work/$folder/nbferry-desktop.exe" "-H windowsgui -extldflags -static"
	documents "$work/$folder" ./cmd/nbferry ./cmd/nbferry-desktop
	runtime=${MINGW_NOTICE:-/usr/share/doc/mingw-w64-common/copyright}
	[[ -f $runtime ]] || die "set MINGW_NOTICE to the licence file of the MinGW-w64 runtime, which is linked in"
	{ printf '\n======== The MinGW-w64 runtime\n\n' && cat "$runtime"; } >>"$work/$folder/THIRD-PARTY-NOTICES.txt"
	fill <"$here"/templates/windows.txt >"$work/$folder/Start here.txt"
	rm -f "$out/$folder.zip"
	cd "$work"
	zip -qrX "$out/$folder.zip" "$folder"
)
