package sitedir

// RestoreFolder is in a site's folder while a restore is under way, or was killed. Only root can enter it.
const RestoreFolder = ".restore"
