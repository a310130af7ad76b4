package vhost

import "maps"

// systemTypes are where nginx's table lacks a common entry or differs from /etc/mime.types.
var systemTypes = map[string]string{
	"csv": "text/csv", "gz": "application/gzip", "ico": "image/vnd.microsoft.icon", "ics": "text/calendar",
	"js": "text/javascript", "md": "text/markdown", "mjs": "text/javascript", "otf": "font/otf", "ttf": "font/ttf",
	"vtt": "text/vtt", "wav": "audio/x-wav", "webmanifest": "application/manifest+json", "xml": "application/xml",
}

// MediaTypes returns one table by extension, since nginx warns of an entry that overrides another.
func (v *serverView) MediaTypes() map[string]string {
	types := map[string]string{}
	for _, entry := range statements(v.Host.NginxTypes, true) {
		for _, extension := range entry.args {
			types[extension] = entry.name
		}
	}
	maps.Copy(types, systemTypes)
	return types
}
