"""One short file for each public function: read the request, call down, return."""
