package update

import (
	"context"
	"crypto/sha512"
	"encoding/base64"
	"net/url"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/xadapter/x-adapter/internal/jsonx"
	"github.com/xadapter/x-adapter/providers"
)

const (
	scope           = "@xadapter"
	launcherPackage = scope + "/x-adapter"

	maxListingBytes = 16 << 20
	maxTarballBytes = 128 << 20
)

func platformPackage() string {
	return launcherPackage + "-" + runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
}

// release is one version of this platform's package, as the registry lists it.
type release struct {
	Version string `json:"version"`
	Dist    struct {
		Tarball   string `json:"tarball"`
		Integrity string `json:"integrity"`
	} `json:"dist"`
}

// latest returns the release that has the tag "latest".
func (r *registry) latest(ctx context.Context) (release, error) {
	const abbreviated = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8"
	body, err := r.get(ctx, r.base.JoinPath(url.PathEscape(platformPackage())), abbreviated, maxListingBytes, nil)
	if err != nil {
		return release{}, err
	}
	var listing struct {
		Tags     map[string]string  `json:"dist-tags"`
		Versions map[string]release `json:"versions"`
	}
	if err := jsonx.Unmarshal(body, &listing); err != nil {
		return release{}, invalidReply("sent something other than a package's listing")
	}
	latest := listing.Versions[listing.Tags["latest"]]
	if !isVersion(latest.Version) {
		return release{}, invalidReply("lists no latest version of " + platformPackage())
	}
	return latest, nil
}

// download returns the release's tarball, once it has matched its hash.
func (r *registry) download(ctx context.Context, rel release, progress func(done, total int64)) ([]byte, error) {
	address, err := r.base.Parse(rel.Dist.Tarball)
	if err != nil || rel.Dist.Tarball == "" {
		return nil, invalidReply("gives no address for version " + rel.Version)
	}
	if !strings.Contains(rel.Dist.Integrity, "sha512-") {
		return nil, invalidReply("gives no SHA-512 hash for version " + rel.Version)
	}
	tarball, err := r.get(ctx, address, "*/*", maxTarballBytes, progress)
	if err != nil {
		return nil, err
	}
	sum := sha512.Sum512(tarball)
	if !slices.Contains(strings.Fields(rel.Dist.Integrity), "sha512-"+base64.StdEncoding.EncodeToString(sum[:])) {
		return nil, &providers.Error{
			Code: "integrity_mismatch", Message: "the download of version " + rel.Version + " does not match the registry's hash",
			Hint: "try again, or set update.registry to another registry",
		}
	}
	return tarball, nil
}

// isVersion refuses 1 and 1.2, which the library takes as short forms.
func isVersion(text string) bool {
	version := "v" + text
	fullForm := semver.Canonical(version) + semver.Build(version)
	return version == fullForm
}

func higher(a, b string) bool { return semver.Compare("v"+a, "v"+b) > 0 }
