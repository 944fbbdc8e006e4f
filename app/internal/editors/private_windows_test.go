package editors

import (
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"
)

func rightsOf(t *testing.T, path string) string {
	descriptor, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	require.NoError(t, err)
	return descriptor.String()
}

func TestNewFilesAreTheUsersAloneAndAnOldOneKeepsItsRights(t *testing.T) {
	const everyone = ";;;WD)"
	d := withCode(t)
	config := d.put("~/.ssh/config", "\uFEFFHost uni\r\n")
	shared, err := windows.SecurityDescriptorFromString("D:(A;OICI;FA" + everyone)
	require.NoError(t, err)
	list, _, err := shared.DACL()
	require.NoError(t, err)
	require.NoError(t, windows.SetNamedSecurityInfo(d.path("~/.ssh"), windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION, nil, nil, list, nil))
	before := rightsOf(t, config)
	_, err = d.AddLineFor(t.Context(), "", thesis)
	require.NoError(t, err)
	require.Equal(t, "\uFEFF"+Line+"\r\nHost uni\r\n", d.read(config))
	require.Equal(t, before, rightsOf(t, config))

	made := d.path("~/.ssh/other")
	require.NoError(t, d.AddLine(made))
	for _, path := range []string{d.HostsFile(), made} {
		require.NotContains(t, rightsOf(t, path), everyone)
	}
}
