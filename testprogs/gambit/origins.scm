#!/usr/bin/env gsi-script
;; Makes a known number of objects at known lines, which the tests find by their comments.
(include "probe.scm")

(define-type order id)

(define kept (make-vector 8 '()))

(define (keep! n object)
  (vector-set! kept n (cons object (vector-ref kept n)))) ; list

(define (make-adder i)
  (lambda (x) (+ x i))) ; closure

(define (take-order! i)
  (keep! 0 (make-order i)) ; record
  (keep! 1 (make-string 5 #\x)) ; string
  (keep! 2 (make-adder i))
  (keep! 3 (fl* 1.5 (fixnum->flonum i))) ; flonum
  (if (= 0 (modulo i 50))
      (keep! 4 (make-u16vector 3000 1))) ; still
  (keep! 5 (* (expt 10 30) (+ i 1))) ; bignum
  (make-s8vector (+ 200 (modulo i 99))) ; garbage
  i)

(define (checkpoint object)
  (say "checkpoint" (address-of object))
  object)

(define (run n)
  (do ((i 0 (+ i 1))) ((= i n))
    (take-order! i)) ; caller
  (let ((watched (vector n n n))) ; watched
    (checkpoint watched)
    (do ((i 0 (+ i 1))) ((= i 3))
      (collect "moved")
      (say "at" (address-of watched)))
    (vector-set! kept 6 watched)))

(run (string->number (argument 1)))
(collect "last")
