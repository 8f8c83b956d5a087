-- Each well's hours: scored, or the reason why not.
SELECT well,
       CASE WHEN probability IS NULL THEN split_part(status, ':', 1) ELSE 'scored' END AS coverage,
       round(sum(seconds) / 3600, 2) AS hours
FROM scores
GROUP BY ALL
ORDER BY well, hours DESC, coverage
