# The packages for Windows. This is a part of pack, which sets the names that it uses.
# shellcheck shell=bash disable=SC2154,SC2164

pack_windows() (
	export GOOS=windows GOARCH=amd64 CC=x86_64-w64-mingw32-gcc
	need "$CC" zip makensis
	folder=$name-$version-windows-$GOARCH
	# The go command links in such an object only from the program's own folder.
	trap 'rm -f cmd/*/resources_windows_amd64.syso' EXIT
	for program in nbferry nbferry-desktop; do
		"$work/packaging" resources "$program.exe" >"cmd/$program/resources_windows_amd64.syso"
	done
	build nbferry "$work/$folder/nbferry.exe"
	build nbferry-desktop "$work/$folder/nbferry-desktop.exe" "-H windowsgui -extldflags -static"
	"$here"/sign-windows "$work/$folder"/*.exe
	documents "$work/$folder" ./cmd/nbferry ./cmd/nbferry-desktop
	add_notice "$work/$folder" "The MinGW-w64 runtime" MINGW_NOTICE /usr/share/doc/mingw-w64-common/copyright
	windows_installer "$folder"
	fill <"$here"/templates/windows.txt >"$work/$folder/Start here.txt"
	rm -f "$out/$folder.zip"
	(cd "$work" && zip -qrX "$out/$folder.zip" "$folder")
)

# add_notice FOLDER TITLE VARIABLE FILE adds the licence of what Go does not know of. VARIABLE may name another file.
add_notice() {
	local file=${!3:-$4}
	[[ -f $file ]] || die "set $3 to the licence file of: $2"
	{ printf '\n======== %s\n\n' "$2" && cat "$file"; } >>"$1/THIRD-PARTY-NOTICES.txt"
}

windows_installer() {
	local parts=$work/installer
	echo "pack: building the installer"
	mkdir "$parts"
	cp -R "$work/$1" "$parts/files"
	add_notice "$parts/files" "NSIS, in the installer and uninstall.exe (source: https://nsis.sourceforge.io)" NSIS_NOTICE /usr/share/doc/nsis-common/copyright
	"$work/packaging" installer "$parts"
	fill <"$here"/templates/installer.nsi >"$parts/installer.nsi"
	LC_ALL=C.UTF-8 makensis -V2 -WX -INPUTCHARSET UTF8 "$parts/installer.nsi"
	"$here"/sign-windows "$parts/nbferry-setup.exe"
	mv "$parts/nbferry-setup.exe" "$out/$1-setup.exe"
}
