package main

import (
	"bytes"
	"encoding/xml"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// plistStrings has the strings at the top of a filled template, by key.
func plistStrings(t *testing.T, template string) map[string]string {
	text, err := os.ReadFile("templates/" + template)
	require.NoError(t, err)
	var filled bytes.Buffer
	require.NoError(t, fill(bytes.NewReader(text), &filled))
	var plist struct {
		Dict struct {
			Items []struct {
				XMLName xml.Name
				Text    string `xml:",chardata"`
			} `xml:",any"`
		} `xml:"dict"`
	}
	require.NoError(t, xml.Unmarshal(filled.Bytes(), &plist))
	values := map[string]string{}
	for i, item := range plist.Dict.Items {
		require.Equal(t, i%2 == 0, item.XMLName.Local == "key", "keys and values take turns")
		if item.XMLName.Local == "string" {
			values[plist.Dict.Items[i-1].Text] = item.Text
		}
	}
	return values
}

func TestEachOfMacOSsPromptsHasItsReasonInBothLanguages(t *testing.T) {
	info, english, french := plistStrings(t, "Info.plist"), plistStrings(t, "InfoPlist.en.plist"), plistStrings(t, "InfoPlist.fr.plist")
	require.Contains(t, info, "NSLocalNetworkUsageDescription")
	for key, reason := range info {
		if strings.HasSuffix(key, "UsageDescription") {
			require.Equal(t, reason, english[key])
		}
	}
	for key, text := range english {
		require.NotContains(t, []string{"", text}, french[key], key)
	}
}
