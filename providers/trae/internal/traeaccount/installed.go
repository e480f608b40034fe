package traeaccount

import (
	"os"
	"slices"
)

// InstalledApps names the realm's apps that keep a storage on this machine. It opens
// no file, so it does not know whether they are signed in.
func (a *Account) InstalledApps() (names []string) {
	for _, path := range a.machine.storagePaths(a.realm) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			names = append(names, editionOfStorage(path).appName(a.realm))
		}
	}
	return slices.Compact(names)
}
