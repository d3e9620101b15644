<?php
// Says which accounts PHP can read from a request.
$names = [];
foreach ([$_GET, $_POST, json_decode(file_get_contents('php://input'), true)] as $fields) {
    foreach ((array) ($fields['user_name'] ?? []) as $name) {
        $names[] = is_string($name) ? $name : json_encode($name);
    }
}
$answer = json_encode($names, JSON_INVALID_UTF8_SUBSTITUTE);
header('Content-Length: ' . strlen($answer));
echo $answer;
