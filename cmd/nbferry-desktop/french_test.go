//go:build linux && !ci

package main

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"nbferry/testdata/testbed"
)

// followLanguage has the test binary choose its language as the program does.
const followLanguage = "NBFERRY_TEST_ANY_LANG=1"

func TestOnAFrenchDesktopWindowTrayNotificationsAndPageAreFrench(t *testing.T) {
	t.Parallel()
	site := testbed.Cluster(t)
	user := site.NewUser(t, testbed.UserOptions{})
	l := newLaptop(t, testbed.DesktopOptions{})
	l.Env = append(l.Env, followLanguage, "LANG=fr_CA.UTF-8")
	l.launch()
	l.fill("Adresse de la grappe", site.Addr())
	l.fill("Nom d'utilisateur", user.Name)
	l.shot("fr-first-run")
	l.click("Se connecter")
	l.click("Accepter et continuer")
	l.fill("Mot de passe de "+user.Name+"@", user.Password)
	l.click("Continuer")

	l.click("Modifier")
	l.fill("Mémoire", "beaucoup")
	l.fill("Modules", "broken")
	l.sees(`"beaucoup" n'est pas une quantité de mémoire`)
	l.shot("fr-editor-mistake")
	l.fill("Mémoire", "1,5 Go")
	l.click("Enregistrer")
	l.sees("1 cœur · 1,5\u00a0Go", "La grappe prévoit")

	l.closeWindow()
	l.trayHas("Tout arrêter")
	l.ClickTray("Démarrer le notebook")
	testbed.Eventually(t, "a notification in French", func() bool {
		return slices.ContainsFunc(l.Notifications(), func(note testbed.Notification) bool {
			return strings.HasPrefix(note.Summary, "Mon notebook sur ") && strings.HasPrefix(note.Body, "Impossible de charger le module broken.")
		})
	})
	l.shotOfDesktop("fr-notification")
	l.trayIdle("Tout arrêter")
	l.shotOfTray("fr-tray")
	l.ClickTray("Afficher la fenêtre")
	l.window = l.Window("nbferry")
	l.sees("Impossible de charger le module broken.")
	l.shot("fr-row-failed")
	l.click("Voir le journal")
	l.sees("nbferry: la tâche ", " a démarré sur ")

	var listed []struct {
		Port int `json:"local_port"`
	}
	l.commandJSON(&listed, "list")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/lab", listed[0].Port), nil)
	require.NoError(t, err)
	request.Header.Set("Accept", "text/html")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	require.Regexp(t, `(?s)<html lang="fr"[ >].*Terminé.*Impossible de charger.*Les fichiers`, string(page))
	l.ClickTray("Quitter")
	l.awaitExit()
}
