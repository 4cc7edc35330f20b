package link

var TurnedAway = turnedAway

var ServerWarnings = serverWarnings
