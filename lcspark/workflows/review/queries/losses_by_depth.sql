-- Losses by 100 m of hole, across the field.
SELECT try_cast(100 * floor(coalesce(hole_depth_m, bit_depth_m) / 100) AS BIGINT) AS from_depth_m,
       count(DISTINCT well) FILTER (counts) AS wells,
       count(*) FILTER (counts) AS events,
       count(*) FILTER (verdict = 'confirmed') AS confirmed,
       count(*) FILTER (NOT counts) AS dismissed,
       round(coalesce(sum(volume_m3) FILTER (counts), 0), 3) AS volume_m3
FROM (SELECT *, verdict IS DISTINCT FROM 'dismissed' AS counts FROM judged_events)
GROUP BY ALL
ORDER BY from_depth_m
