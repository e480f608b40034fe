package doubao

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

const (
	idPrefix     = "work-"
	maxSlugBytes = 80
	// dateDigits end a key such as person-deepseek-v4-261017.
	dateDigits = 6
)

// assignIDs names the rows that have no ID. Rows that would share one all take their
// next choice, so that the order of the menu never decides which model an ID means.
func assignIDs(rows []catalogRow) {
	taken := map[string]bool{idPrefix: true} // an empty slug
	for _, known := range knownModels() {
		taken[known.ID] = true
	}
	for _, choose := range []func(catalogRow) string{shortSlug, keySlug, keyDigest} {
		wanted := map[string][]*catalogRow{}
		for i := range rows {
			if rows[i].ID == "" {
				id := idPrefix + choose(rows[i])
				wanted[id] = append(wanted[id], &rows[i])
			}
		}
		for id, rivals := range wanted {
			if len(rivals) == 1 && !taken[id] {
				rivals[0].ID = id
				taken[id] = true
			}
		}
	}
}

func shortSlug(row catalogRow) string {
	if isDigits(row.Key) {
		return slug(row.Name)
	}
	key := strings.TrimPrefix(row.Key, "person-")
	if dash := strings.LastIndexByte(key, '-'); dash >= 0 {
		if date := key[dash+1:]; len(date) == dateDigits && isDigits(date) {
			key = key[:dash]
		}
	}
	return slug(key)
}

func keySlug(row catalogRow) string { return slug(row.Key) }

// keyDigest is for a key that even as a whole gives no ID of its own, such as "pro".
func keyDigest(row catalogRow) string {
	sum := sha256.Sum256([]byte(row.Key))
	return hex.EncodeToString(sum[:8])
}

func isDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

// slug joins the runs of ASCII letters and digits. It is empty if that gets too long.
func slug(text string) string {
	runs := strings.FieldsFunc(text, func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9')
	})
	joined := strings.ToLower(strings.Join(runs, "-"))
	if len(joined) > maxSlugBytes {
		return ""
	}
	return joined
}
