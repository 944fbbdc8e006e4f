# The disk image for macOS. This is a part of pack, which sets the names that it uses.
# shellcheck shell=bash disable=SC2154,SC2164

pack_macos() (
	need lipo codesign hdiutil plutil
	if [[ -n ${MACOS_NOTARY_KEY-} && (-z ${MACOS_IDENTITY-} || -z ${MACOS_NOTARY_KEY_ID-} || -z ${MACOS_NOTARY_ISSUER-}) ]]; then
		die "MACOS_NOTARY_KEY needs MACOS_IDENTITY, MACOS_NOTARY_KEY_ID and MACOS_NOTARY_ISSUER"
	fi
	# This is the oldest that Go supports. The C compiler would otherwise demand this Mac's own version.
	export GOARCH MACOSX_DEPLOYMENT_TARGET=12.0
	export CGO_CFLAGS="-O2 -mmacosx-version-min=$MACOSX_DEPLOYMENT_TARGET" CGO_LDFLAGS=-mmacosx-version-min=$MACOSX_DEPLOYMENT_TARGET
	volume=$work/volume image=$out/$name-$version-macos.dmg
	app=$volume/$name.app
	mkdir -p "$app"/Contents/{MacOS,Resources}
	for program in nbferry nbferry-desktop; do
		for GOARCH in amd64 arm64; do
			build $program "$work/$program.$GOARCH"
		done
		lipo -create -output "$app/Contents/MacOS/$program" "$work/$program".{amd64,arm64}
	done
	fill <"$here"/templates/Info.plist >"$app/Contents/Info.plist"
	for language in en fr; do
		mkdir "$app/Contents/Resources/$language.lproj"
		fill <"$here/templates/InfoPlist.$language.plist" >"$app/Contents/Resources/$language.lproj/InfoPlist.strings"
	done
	plutil -lint "$app/Contents/Info.plist" "$app"/Contents/Resources/*.lproj/InfoPlist.strings
	"$work/packaging" icns >"$app/Contents/Resources/icon.icns"
	documents "$app/Contents/Resources" ./cmd/nbferry ./cmd/nbferry-desktop

	# The bundle's signature seals what is inside, so that is signed first.
	sign_macos --options runtime --identifier "$id.cli" "$app/Contents/MacOS/nbferry"
	sign_macos --options runtime "$app"
	codesign --verify --deep --strict "$app"
	# The app gets a ticket of its own, since the image's stays behind when the app is dragged out.
	if [[ -n ${MACOS_NOTARY_KEY-} ]]; then
		ditto -c -k --keepParent "$app" "$work/$name.zip"
		notarise "$work/$name.zip" "$app"
	else
		fill <"$here"/templates/macos.txt >"$volume/Start here.txt"
	fi

	ln -s /Applications "$volume/Applications"
	# It fails now and then with "Resource busy", while a scanner reads the new files.
	for try in 1 2 3; do
		hdiutil create -ov -fs HFS+ -format UDZO -volname "$name" -srcfolder "$volume" "$image" && break
		((try < 3)) || die "cannot make the disk image"
		sleep 10
	done
	[[ -z ${MACOS_IDENTITY-} ]] || sign_macos --identifier "$id.image" "$image"
	[[ -z ${MACOS_NOTARY_KEY-} ]] || notarise "$image" "$image"
)

# sign_macos ARGUMENT... signs with the certificate that MACOS_IDENTITY names, or else ad hoc.
sign_macos() {
	codesign --force --sign "${MACOS_IDENTITY:--}" ${MACOS_IDENTITY:+--timestamp} "$@"
}

# notarise UPLOAD TARGET has Apple check the first, and staples the ticket to the second.
notarise() {
	local key=(--key "$MACOS_NOTARY_KEY" --key-id "$MACOS_NOTARY_KEY_ID" --issuer "$MACOS_NOTARY_ISSUER") verdict=$work/verdict.plist
	echo "pack: waiting for Apple to check ${1##*/}"
	# Its exit code does not tell a refusal.
	xcrun notarytool submit "$1" "${key[@]}" --wait --timeout 40m --output-format plist >"$verdict" || true
	if [[ $(plutil -extract status raw "$verdict") != Accepted ]]; then
		cat "$verdict" >&2
		xcrun notarytool log "$(plutil -extract id raw "$verdict")" "${key[@]}" >&2 || true
		die "Apple has not accepted ${1##*/}"
	fi
	xcrun stapler staple "$2"
}
