package session

import (
	"io/fs"
	"regexp"
	"strings"
	"testing"

	goi18n "github.com/nicksnyder/go-i18n/v2/i18n"
	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"nbferry/app/internal/i18n"
	"nbferry/assets"
	"nbferry/notebook/apps"
)

// aboutASession matches the messages that tell of a session's own app. The rest of those areas is for attached ones, or for Jupyter alone.
var aboutASession = regexp.MustCompile(`^(step\.|page\.|tab\.|session\.(ready|reaching)$|alert\.unresponsive$|problem\.(jupyter-|unguarded|node-unreachable|empty-allocation|idle-stopped))`)

func TestNoOtherAppIsCalledJupyter(t *testing.T) {
	files, err := fs.Glob(assets.Translations, "translations/*.en.toml")
	require.NoError(t, err)
	checked := 0
	for _, name := range files {
		text, err := assets.Translations.ReadFile(name)
		require.NoError(t, err)
		file, err := goi18n.ParseMessageFileBytes(text, name, map[string]goi18n.UnmarshalFunc{"toml": toml.Unmarshal})
		require.NoError(t, err)
		for _, message := range file.Messages {
			if parts := strings.SplitN(message.ID, ".", 3); parts[0] == "app" && strings.HasSuffix(name, "/apps.en.toml") {
				assert.Contains(t, append(apps.Interfaces(), "any"), parts[1])
				assert.True(t, i18n.Has(i18n.ID(parts[2])), "%s takes the place of no message", message.ID)
			}
			if !aboutASession.MatchString(message.ID) || strings.HasSuffix(message.ID, "-command") {
				continue
			}
			for _, app := range apps.All()[1:] {
				said := WordsOf(app).With(i18n.ID(message.ID), i18n.Args{"Subject": "S"})
				assert.NotRegexp(t, `Jupyter|^ |  | \.$`, said, "%s for %s", message.ID, app.Interfaces()[0])
				checked++
			}
		}
	}
	require.Greater(t, checked, 100)
}

func TestAnAppsOwnHintHasNoCommandOfJupyters(t *testing.T) {
	assert.Equal(t, JupyterFailed.Problem(), WordsOf(apps.Jupyter{}).Problem(JupyterFailed, nil, ""))
	assert.Equal(t, &Problem{Code: JupyterFailed, Message: "marimo quit as soon as it started.", Hint: "The log says why. Another version of it may work."},
		WordsOf(apps.Marimo{}).Problem(JupyterFailed, nil, ""))
}
