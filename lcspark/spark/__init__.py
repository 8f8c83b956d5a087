"""Spark as an engine for the workflows, and `score` for a Spark DataFrame. Importing this loads no pyspark."""

from lcspark.spark.engine import on_spark
from lcspark.spark.frames import score
from lcspark.spark.session import spark_problem, spark_session, submitted

__all__ = ["on_spark", "score", "spark_problem", "spark_session", "submitted"]
