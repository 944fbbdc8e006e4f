# The disk image for macOS. This is a part of pack, which sets the names that it uses.
# shellcheck shell=bash disable=SC2154,SC2164

pack_macos() (
	need lipo codesign hdiutil
	# This is the oldest that Go supports. The C compiler would otherwise demand this Mac's own version.
	export GOARCH MACOSX_DEPLOYMENT_TARGET=12.0
	export CGO_CFLAGS="-O2 -mmacosx-version-min=$MACOSX_DEPLOYMENT_TARGET" CGO_LDFLAGS=-mmacosx-version-min=$MACOSX_DEPLOYMENT_TARGET
	volume=$work/volume
	app=$volume/$name.app
	mkdir -p "$app"/Contents/{MacOS,Resources}
	for program in nbferry nbferry-desktop; do
		for GOARCH in amd64 arm64; do
			build $program "$work/$program.$GOARCH"
		done
		lipo -create -output "$app/Contents/MacOS/$program" "$work/$program".{amd64,arm64}
	done
	fill <"$here"/templates/Info.plist >"$app/Contents/Info.plist"
	"$work/packaging" icns >"$app/Contents/Resources/icon.icns"
	documents "$app/Contents/Resources" ./cmd/nbferry ./cmd/nbferry-desktop
	# The bundle's signature seals what is inside, so that is signed first.
	codesign --force --sign - --identifier "$id.cli" "$app/Contents/MacOS/nbferry"
	codesign --force --sign - "$app"
	codesign --verify --deep --strict "$app"
	ln -s /Applications "$volume/Applications"
	fill <"$here"/templates/macos.txt >"$volume/Start here.txt"
	hdiutil create -ov -fs HFS+ -format UDZO -volname "$name" -srcfolder "$volume" "$out/$name-$version-macos.dmg"
)
