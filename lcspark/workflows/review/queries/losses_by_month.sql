-- Losses by well, and by the month in which they rang.
SELECT well,
       strftime(day, '%Y-%m') AS month,
       count(*) FILTER (counts) AS events,
       count(*) FILTER (verdict = 'confirmed') AS confirmed,
       count(*) FILTER (NOT counts) AS dismissed,
       round(coalesce(sum(volume_m3) FILTER (counts), 0), 3) AS volume_m3
FROM (SELECT *, verdict IS DISTINCT FROM 'dismissed' AS counts FROM judged_events)
GROUP BY ALL
ORDER BY well, month
